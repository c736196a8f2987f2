from onnxc.cli import main

raise SystemExit(main())
