"""The console: pages over the operations of one open memory. It only parses and renders."""
