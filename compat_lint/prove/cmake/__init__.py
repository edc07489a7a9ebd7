"""What an edit to a CMake file may rest on."""
