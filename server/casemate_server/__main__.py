from casemate_server.cli import main

main()
