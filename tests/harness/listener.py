"""listener.py PORT: prints the size, source and traffic class of the first datagram to arrive."""
import socket
import sys

with socket.socket(type=socket.SOCK_DGRAM) as listener:
    listener.setsockopt(socket.IPPROTO_IP, socket.IP_RECVTOS, 1)
    listener.bind(("", int(sys.argv[1])))
    data, control, _, source = listener.recvmsg(1 << 16, 64)
    print(len(data), source[0], control[0][2][0])
