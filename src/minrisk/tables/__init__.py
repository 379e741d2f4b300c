"""Reading and writing files of rows and of losses."""
