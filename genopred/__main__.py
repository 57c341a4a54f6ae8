from genopred.cli.main import main

main()
