"""Pure: a finished run in; good, this bug or another failure out."""
