@rem Starts kinefold at home when Windows does. docs/install.md says how to install it.
@start "kinefold" /min "%LOCALAPPDATA%\Programs\kinefold\kinefold.exe" home --no-open
