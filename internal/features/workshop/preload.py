# Loads Django once, and forks for each request. See preload.go.
import _socket
import os
import sys

role, address, *argv = sys.argv[1:]

if role == "request":
    server = _socket.socket(_socket.AF_UNIX)
    server.connect(address)
    streams = b"".join(n.to_bytes(4, sys.byteorder) for n in (1, 2))
    server.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
    server.sendall(ascii((argv, dict(os.environ))).encode() + b"\n")
    status = server.recv(1) or b"\1"
    server.recv(1)  # until its connections have closed
    os._exit(status[0])

import ast
import gc
import runpy
import signal
import socket
import threading

import django.db.backends.postgresql.base
import django.db.migrations
import django.db.models.sql.compiler
import django.urls
import django.utils.log
import django.utils.translation.trans_real


def end_after(read):
    threading.Thread(target=lambda: (read(1), os._exit(1)), daemon=True).start()


def serve(client):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, stream in enumerate(socket.recv_fds(client, 1, 2)[1], 1):
        os.dup2(stream, number)
    sys.argv, variables = ast.literal_eval(client.makefile().readline())
    os.environ.clear()
    os.environ.update(variables)
    sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
    end_after(client.recv)
    status = 0
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as end:
        status = end.code or 0
        if not isinstance(status, int):
            print(status, file=sys.stderr)
            status = 1
    except BaseException:
        sys.excepthook(*sys.exc_info())
        status = 1
    sys.stdout.flush()
    client.sendall(bytes([status % 256]))


listener = socket.socket(socket.AF_UNIX)
listener.bind(address)
listener.listen()
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
end_after(lambda size: os.read(0, size))
gc.freeze()
print("ready", flush=True)
while True:
    client, _ = listener.accept()
    if os.fork() == 0:
        try:
            serve(client)
        finally:
            os._exit(0)
    client.close()
