"""One thin module per verb. This is the only code that prints or exits."""
