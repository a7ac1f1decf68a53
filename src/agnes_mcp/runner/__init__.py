"""The process that sends, downloads and saves, and outlives the server that started it."""
