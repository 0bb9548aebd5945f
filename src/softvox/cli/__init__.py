"""The command line: one thin file a command, each exposing a Typer `app`."""
