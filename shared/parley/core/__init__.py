"""What every layer shares: errors, ids, settings, event types and outbound HTTP."""
