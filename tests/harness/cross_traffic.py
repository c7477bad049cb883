"""cross_traffic.py DEVICE BYTES SECONDS: keeps so many bytes waiting in a shaped device's queue."""
import fcntl
import os
import signal
import socket
import struct
import sys
import termios
import time

# IPv4 for a station that does not exist, which a host discards without counting a drop.
FRAME = bytes.fromhex("02000000fffe 02000000fffd 0800").ljust(1000, b"\0")


def main(device, wanted, seconds):
    def held():
        return struct.unpack("i", fcntl.ioctl(port, termios.TIOCOUTQ, bytes(4)))[0]

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
    port = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    port.setsockopt(socket.SOL_SOCKET, 32, 64 << 20)  # SO_SNDBUFFORCE
    port.bind((device, 0))
    deadline = time.monotonic() + seconds
    # The kernel counts a frame's memory, and not its length.
    while not (each := held()) and time.monotonic() < deadline:
        port.send(FRAME)
    print("filling", flush=True)
    while time.monotonic() < deadline:
        for _ in range(wanted // len(FRAME) - held() // each):
            port.send(FRAME)
        time.sleep(0.002)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]))
