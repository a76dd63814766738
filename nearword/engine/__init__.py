"""`Index`: the one door for programs."""
