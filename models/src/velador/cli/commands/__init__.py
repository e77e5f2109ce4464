"""One module a command, named as the command is. Each imports its maths only when it runs, to keep --help instant."""
