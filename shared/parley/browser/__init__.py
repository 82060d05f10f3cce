"""Tasks in a real browser, with saved logins that no model sees, and the skills that guide them."""
