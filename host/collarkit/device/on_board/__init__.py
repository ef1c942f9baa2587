# Scripts that are sent to the board's REPL, where they share one namespace.
