"""How clients and their servers learn of what happened in the background."""
