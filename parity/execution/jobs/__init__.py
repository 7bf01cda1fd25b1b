"""One battle's job, and the executors that run it."""
