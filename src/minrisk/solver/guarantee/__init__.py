"""Limits that hold on new rows with a stated confidence."""
