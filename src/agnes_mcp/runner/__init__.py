"""The process that sends, downloads and saves, and outlives the server that started it; and a server's end of it."""
