import shutil


def find_program(name: str) -> str | None:
    """Servers are installed in folders that an ordinary user's PATH leaves out."""
    return shutil.which(name) or shutil.which(name, path="/usr/sbin:/usr/local/sbin")
