from medmagi.cli import main

main()
