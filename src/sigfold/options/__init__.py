"""The options of every command, shared by the command line, JOB.toml and Python."""
