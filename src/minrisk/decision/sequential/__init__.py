"""Deciding when evidence can be bought: each row's next step, and a replay of all its steps."""
