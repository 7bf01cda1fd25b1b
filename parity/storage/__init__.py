"""Files: how they are read and written, their formats, the project's folders and the cache."""
