"""What every route shares: fields, bodies, problems and admission."""
