"""Mark a folder of students' notebooks. See docs/marking.md."""
