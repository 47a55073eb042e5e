from cachecast.cli.main import main

main()
