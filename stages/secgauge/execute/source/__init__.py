"""The files of the user's repository that make up a program, and running exactly those."""
