"""The history of what is stored: the database's schema, and the files' format.

Nothing else imports this package, so no other code has to know an old schema or format.
"""
