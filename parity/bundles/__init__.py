"""One battle in a form that a stranger can replay: conform, export, verify and the transcript."""
