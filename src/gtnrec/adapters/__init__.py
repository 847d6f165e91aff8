"""gtnrec under other libraries' conventions."""
