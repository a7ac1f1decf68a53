"""Settings, keys and presets, read afresh for every call. Nothing is imported here, so that `--help` stays quick.

`settings` reads what `schema` allows, over what is `builtin`, and `editing` changes it. `keys`, `presets` and `learned`
each have a file in the `home` folder. `project` and `language` are worked out from the settings and the host.
"""
