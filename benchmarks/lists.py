"""`batch --check` on long lists that are up to date."""

import hashlib
import io

from PIL import Image

from benchmarks.measuring import compare
from tests.support import pictures


def _project(user, name, rows, *, is_a_chain):
    """Each file is a photograph-like WebP of about 100 KB. In a chain, each row edits the one before it."""
    buffer = io.BytesIO()
    Image.blend(pictures.scene(1200, 630), pictures.noise(1200, 630), 0.12).save(buffer, "WEBP")
    tables = []
    for number in range(rows):
        user.write(f"{name}/public/{number}.webp", buffer.getvalue() + number.to_bytes(2))
        before = f'images = ["public/{number - 1}.webp"]\n' if is_a_chain and number else ""
        tables.append(
            f'[[asset]]\nprompt = "picture {number}"\nsize = "1200x630"\n{before}out = "public/{number}.webp"\n'
        )
    user.write(f"{name}/assets.toml", "\n".join(reversed(tables)))
    assert user.run("batch", f"{name}/assets.toml").returncode == 0

    def check():
        assert user.run("batch", f"{name}/assets.toml", "--check").returncode == 0

    return check


def checking(user):
    one, thousand = (_project(user, f"plain{rows}", rows, is_a_chain=False) for rows in (1, 1000))
    files = list((user.project / "plain1000/public").iterdir())

    def start_and_hash():
        one()
        for file in files:
            hashlib.sha256(file.read_bytes()).digest()

    yield compare("Checking 1,000 rows / one, and hashing", thousand, start_and_hash, 1.5, 11)
    short, long = (_project(user, f"chain{rows}", rows, is_a_chain=True) for rows in (100, 1000))
    yield compare("Checking a chain of 1,000 / of 100", long, short, 10, 7)
