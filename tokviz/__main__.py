from tokviz.cli.main import main

main()
