"""Fetching back what had to be saved in the temporary folder, before the system empties that."""

from contextlib import suppress
from pathlib import Path

from agnes_mcp.config.home import Home
from agnes_mcp.files import disk
from agnes_mcp.store import Database


def move_back(home: Home, database: Database, output_dir: Path) -> None:
    """What cannot be moved yet stays for the next time."""
    with suppress(OSError):
        disk.make_own_folder(home.temp_folder)
        for path in home.temp_folder.iterdir():
            folder = home.unreadable if path.suffix == ".bin" else output_dir
            with disk.staging(path.read_bytes(), folder) as staged, database.writing() as tables:
                if path.exists():  # or another process was quicker
                    tables.move_file(path, disk.publish(staged, path.name))
                    path.unlink()
        home.temp_folder.rmdir()
