"""DeepSeek Harness: our plugin, its row in the patch file, and the import from the earlier image plugins."""
