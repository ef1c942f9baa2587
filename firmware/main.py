# collarkit
from collar.boot import run

run()
