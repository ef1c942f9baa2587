"""The `collar` command: parsing and printing only. Nothing else imports it."""
