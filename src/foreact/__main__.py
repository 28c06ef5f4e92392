from foreact.cli import main

main()
