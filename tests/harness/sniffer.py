"""sniffer.py DEVICE PORT: says that it listens, and prints the next UDP payload for that port."""
import socket
import sys

with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM) as sniffer:
    sniffer.bind((sys.argv[1], 0x800))
    print("listening", flush=True)
    packets = iter(lambda: sniffer.recv(1 << 16), b"")
    print(next(packet[28:] for packet in packets
               if packet[9] == 17 and int.from_bytes(packet[22:24], "big") == int(sys.argv[2])
               ).hex())
