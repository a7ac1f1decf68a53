from agnes_mcp.cli.main import main

main()
