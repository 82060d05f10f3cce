"""Interactive artifacts: lists, forms and tables that travel in a reply, and that their user can edit."""
