def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def page(*blocks):
    return "\n\n".join(["<!-- Written by `make docs`. -->", *filter(None, blocks)]) + "\n"
