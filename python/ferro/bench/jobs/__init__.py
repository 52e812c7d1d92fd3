"""The programs that run in child processes, so that every engine starts fresh."""
