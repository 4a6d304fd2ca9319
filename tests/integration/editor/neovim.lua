-- A user's session, with Neovim's own commands. An error makes Neovim exit with status 1.

local function await(what, holds)
  assert(vim.wait(60000, holds, 10), what .. ": " .. vim.inspect(vim.diagnostic.get()))
end

local function name_of(buffer)
  return vim.fs.basename(vim.api.nvim_buf_get_name(buffer))
end

local function await_findings(expected)
  await("findings", function()
    local shown = vim.tbl_map(function(found)
      return found.code .. " " .. name_of(found.bufnr)
    end, vim.diagnostic.get(nil, { severity = { min = vim.diagnostic.severity.WARN } }))
    return vim.list_contains(shown, expected) or not expected and #shown == 0
  end)
end

local function pick(title)
  vim.ui.select = function(items, _, choose)
    choose(vim.iter(items):find(function(item)
      return vim.startswith(item.action.title, title)
    end))
  end
  vim.lsp.buf.code_action()
end

vim.cmd.edit("110_settings.yaml")
local settings = vim.api.nvim_get_current_buf()
await_findings("namespace-order 110_settings.yaml")
local found = vim.diagnostic.get(settings)[1]
assert(vim.api.nvim_buf_get_text(settings, found.lnum, found.col, found.end_lnum, found.end_col, {})[1] == "shop")

-- The file that is renamed is not open.
vim.api.nvim_win_set_cursor(0, { found.lnum + 1, found.col })
pick("Rename 99_namespace.yaml")
await_findings(nil)

vim.lsp.buf.hover()
await("hover", function()
  return vim.b[settings].lsp_floating_preview ~= nil
end)
local float = vim.b[settings].lsp_floating_preview
local hover = table.concat(vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(float), 0, -1, true), "\n")
assert(hover:find("step 2 of 2", 1, true), hover)
vim.api.nvim_win_close(float, true)

vim.lsp.buf.definition()
await("definition", function()
  return name_of(0) == "099_namespace.yaml"
end)
assert(vim.deep_equal(vim.api.nvim_win_get_cursor(0), { 4, 8 }))

vim.cmd("normal! cwstore")
await_findings("missing-namespace 110_settings.yaml")
vim.cmd("normal! ciwshop")
await_findings(nil)

vim.cmd("normal! Gospek: {}")
vim.cmd("normal! 0d^")
await_findings("unknown-field 099_namespace.yaml")
pick("Ignore this")
await_findings(nil)

io.stdout:write("done")
