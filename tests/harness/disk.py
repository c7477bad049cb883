"""A real filesystem that a test can freeze or fill."""
import contextlib
import errno

from harness.support import need, need_program, need_root, run


def fill(file):
    """Writes the file until its filesystem is full, and returns it."""
    with file.open("wb", buffering=0) as filler:
        try:
            while True:
                filler.write(bytes(1024))
        except OSError as error:
            assert error.errno == errno.ENOSPC
    return file


class Disk:
    def __init__(self, folder, cleanup):
        need_root()
        for program in "mkfs.ext4", "fsfreeze":
            need_program(program)
        self.folder, image = folder / "disk", folder / "disk.img"
        self.folder.mkdir()
        run("mkfs.ext4", "-q", image, "32M")
        need(run("mount", "-o", "loop", image, self.folder, check=False).returncode == 0,
             "a loop device")
        cleanup.callback(run, "umount", "--lazy", self.folder)

    @contextlib.contextmanager
    def frozen(self):
        assert self.folder.is_mount()
        run("fsfreeze", "--freeze", self.folder)
        try:
            yield
        finally:
            run("fsfreeze", "--unfreeze", self.folder)
