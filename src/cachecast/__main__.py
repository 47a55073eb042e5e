from cachecast.cli.main import program

program()
