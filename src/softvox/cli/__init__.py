"""The command line: one thin file a command, each exposing a Click command of its own name."""
