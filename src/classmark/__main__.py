from classmark.cli.main import main

main()
