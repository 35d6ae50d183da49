"""The door for agents: the operations as MCP tools and resources."""
