"""Plays and scores a corpus: the job, its executors, and saved runs."""
